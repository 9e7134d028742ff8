{# One row: the rows and the positive ones that lack a column's commonest value, which may be the blank. #}
select count(*), coalesce(sum(_sf_outcome), 0)
from {{ source }}
where {{ column | ident }} is distinct from (
    select {{ column | ident }} from {{ source }} group by 1 order by count(*) desc, 1 limit 1
)
