{# One row: whether equal rows are copies of each other, or natural. #}
with groups as (
    select count(*) as size, min(_sf_outcome) != max(_sf_outcome) as disagrees
    from {{ source }}
    where _sf_outcome is not null
    group by hash({{ columns | map("ident") | join(", ") }})
)

select
    count(*) as distinct_rows,
    coalesce(count_if(disagrees) / nullif(count_if(size > 1), 0), 0) as disagreeing_share
from groups
