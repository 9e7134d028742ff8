{# One row: how the training rows spread over the cells of one combination. #}
with cells as (
    select _sf_x{{ index }} as cell, count(*) as size
    from {{ source }}
    where _sf_split = 'train'
    group by all
)

select
    coalesce(sum(size) filter (cell is null), 0) / sum(size) as other_share,
    coalesce(sum(size) filter (cell is not null and size < {{ thin }}), 0) / sum(size) as thin_share
from cells
