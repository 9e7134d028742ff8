{# One row: whether each of `columns` holds, in the given row, the sum of several cells above it. #}
{% import "reading/cells.sql" as cells %}
with numbers as (
    select
        rowid = {{ row }} as is_last
    {% for column in columns %}
        , {{ cells.number(column, none) }} as {{ column }}
    {% endfor %}
    from {{ table }}
    where rowid <= {{ row }} and rowid not in (select unnest({{ skipped | literal }}::bigint[]))
)

select
{% for column in columns %}
    count_if({{ column }} <> 0) > 5
    and abs(2 * max({{ column }}) filter (is_last) - sum({{ column }})) < 1e-6 * abs(sum({{ column }}))
    and sum({{ column }}) > 0.2 * sum(abs({{ column }})) {{ "and" if not loop.last }}
{% endfor %}
from numbers
