{# One row for each way to read a column's cells as dates: how many it reads, and what it gives. #}
{% import "reading/cells.sql" as cells %}
{% for order, patterns in readings.items() %}
select
    {{ order | literal }} as "order",
    coalesce(sum(n) filter (moment is not null), 0) as read, read as readable,
    coalesce(sum(hash(cell, moment)), 0) as digest,
    count(distinct day(moment)) as days,
    count(distinct month(moment)) as months,
    count(distinct year(moment)) as years,
    max(day(moment)) as last_day,
    {# K1 1500 is no quarter, and LED 10 and PRO 20 are no Czech months. #}
    {% set is_foreign = words and "march" not in words %}
    {{ "true" if patterns and "%d" not in patterns | join else "false" }} and (
        count_if(year(moment) not between 1700 and 2100) > 0.1 * count(moment) {{ "or months < 3" if is_foreign }}
    ) as may_be_codes,
    min(cell) filter (moment is not null and day(moment) <> month(moment)) as example,
    min(cell, 3) filter (moment is null) as unread
from (
    select cell, n, {{ cells.date("cell", patterns, words) }} as moment
    from {{ source }}
)
{{ "union all" if not loop.last }}
{% endfor %}
