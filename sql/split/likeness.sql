{# One row: the sums of squares of the outcome between and within the column's values, of which one
   in `every` is sampled. Classes count as the commonest or not, and numbers by their rank. #}
with sampled as (
    select {{ column | ident }} as entity, _sf_outcome
    from {{ source }}
    where {{ column | ident }} is not null{{ " and hash(" ~ column | ident ~ ") % " ~ every ~ " = 0" if every > 1 }}
),

scored as (
    select
        entity,
    {% if is_class %}
        (_sf_outcome = (select _sf_outcome from sampled group by all order by count(*) desc, 1 limit 1))::integer as score
    {% else %}
        rank() over (order by _sf_outcome) as score
    {% endif %}
    from sampled
),

entities as (
    select count(*) as members, avg(score) as mean, var_pop(score) as variance from scored group by entity
)

select
    count(*) as groups,
    coalesce(sum(members), 0)::bigint as size,
    sum(members * members) / sum(members) as usual_size,
    sum(members * (mean - (select avg(score) from scored)) ** 2) as spread,
    sum(members * variance) as scatter
from entities
