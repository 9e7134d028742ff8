{# At most one row: the timestamp at which the newest fifth of the rows most nearly starts. #}
with moments as ({% include "split/moments.sql" %})

select moment
from (
    select moment, sum(size) over (order by moment desc) / sum(size) over () as newer_share
    from moments
)
where newer_share < 1
order by abs(newer_share - 0.2), moment
limit 1
