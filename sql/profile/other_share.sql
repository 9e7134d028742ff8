{# One row: the share of the labelled rows whose level is not among the most frequent. #}
with kept as (
    select count(*) as size
    from labelled
    where {{ column | ident }} is not null
    group by {{ column | ident }}
    order by size desc
    limit {{ cap }}
)

select (count({{ column | ident }}) - (select sum(size) from kept)) / count(*)
from labelled
