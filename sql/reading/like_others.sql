{# One row: whether the given row has numbers that are not the sums of the cells above them, and
   none outside the range of those cells. #}
{% import "reading/cells.sql" as cells %}
with numbers as (
    select rowid = {{ row }} as is_last, place, {{ cells.number("cell", none) }} as value
    from (
        select rowid, unnest(range({{ columns | length }})) as place, unnest([{{ columns | join(", ") }}]) as cell
        from {{ table }}
        where rowid <= {{ row }}
    )
),

ranges as (
    select
        max(value) filter (is_last) as own,
        min(value) filter (not is_last) as low,
        max(value) filter (not is_last) as high,
        sum(value) filter (not is_last) as total
    from numbers
    group by place
)

select bool_and(own between low and high) and bool_or(abs(own - total) > 1e-6 * abs(total))
from ranges
