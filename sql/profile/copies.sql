{# One row: the rows that repeat another in full, and those that repeat it but for the outcome. #}
with hashed as (
    select hash(0{% for column in columns %}, {{ column | ident }}{% endfor %}) as cells, _sf_outcome
    from {{ source }}
),

repeated as (
    select cells from hashed group by cells having count(*) > 1
)

select
    count(*) - count(distinct (cells, _sf_outcome)) as copies,
    count(distinct (cells, _sf_outcome)) - count(distinct cells) as disagreeing
from hashed
semi join repeated using (cells)
