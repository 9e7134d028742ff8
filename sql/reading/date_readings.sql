{# One row for each way to read a column's cells as dates: how many it reads, and what it gives. #}
{% import "reading/cells.sql" as cells %}
{% for order, patterns in readings.items() %}
select
    {{ order | literal }} as "order",
    coalesce(sum(n) filter (moment is not null), 0) as read,
    coalesce(sum(hash(cell, moment)), 0) as digest,
    count(distinct day(moment)) as days,
    count(distinct month(moment)) as months,
    count(distinct year(moment)) as years,
    count_if(year(moment) not between 1700 and 2100) > 0.1 * count(moment) as has_odd_years,
    max(day(moment)) as last_day,
    min(cell) filter (moment is not null and day(moment) <> month(moment)) as example,
    min(cell, 3) filter (moment is null) as unread
from (
    select cell, n, {{ cells.date("cell", patterns, words) }} as moment
    from {{ source }}
)
{{ "union all" if not loop.last }}
{% endfor %}
