{# One row: how the rows that share a key and an outcome repeat. `key` holds SQL expressions. #}
with groups as (
    select hash({{ key | join(", ") }}) as _sf_group, _sf_outcome, count(*) as size
    from {{ source }}
    group by all
),

outcomes as (
    select sum(size) / sum(sum(size)) over () as share from groups group by _sf_outcome
)

select
    count(*) as groups,
    coalesce(sum(size - 1), 0)::bigint as copies,
    count(*) - count(distinct _sf_group) as disagreeing,
    list_reduce(list(distinct size), lambda a, b: gcd(a, b)) as times,
    (select coalesce(sum(share * share), 0) from outcomes) as agreement
from groups
