{# One row: a column's levels, and the share of the labelled rows outside the most frequent ones.
   One column a query, because counting many at once takes memory for each. #}
with levels as (
    select count(*) as size
    from {{ source }}
    where {{ column | ident }} is not null
    group by {{ column | ident }}
)

select
    count(*) as levels,
    coalesce((sum(size) - list_sum(max(size, {{ cap }}))) / (select count(*) from {{ source }}), 0) as other_share
from levels
