{# One row for each common value of a column of events, the commonest first: in lower case, and as
   it is mostly written. #}
{% import "features/macros.sql" as features %}
with spellings as (
    select {{ features.text(column, kind) }} as label, count(*) as size
    from {{ source }}
    group by all
),

levels as (
    select lower(label) as value, first(label order by size desc, label) as usual, sum(size) as events
    from spellings
    group by all
)

select value, usual
from levels
qualify
    value is not null and events >= {{ least }} and count(*) over () > 1
    and (count(*) over () <= {{ few }} or events >= {{ common }} * sum(events) over ())
order by events desc, value
