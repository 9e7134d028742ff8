{# One row: how the training rows spread over the cells of one combination, and whether
   any labelled row falls in "other". #}
with cells as (
    select _sf_x{{ index }} as cell, count(*) filter (_sf_split = 'train') as size
    from {{ source }}
    group by all
)

select
    coalesce(sum(size) filter (cell is null), 0) / sum(size) as other_share,
    coalesce(sum(size) filter (cell is not null and size < {{ thin }}), 0) / sum(size) as thin_share,
    bool_or(cell is null) as has_other
from cells
