{# One row for each sampled cell, with its place in its column's order (blanks last). #}
with cells as (
    select fold, outcome, unnest(cells) as value, generate_subscripts(cells, 1) as place
    from ({{ sample }})
)

select
    *,
    ({{ ordered | literal }})[place] as is_ordered,
    dense_rank() over by_value as step,
    (percent_rank() over by_value + cume_dist() over by_value) / 2 as position
from cells
window by_value as (partition by place order by value)
