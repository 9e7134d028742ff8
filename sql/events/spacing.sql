{# One row: a key's usual gap between two events, the length of the history, and how many events
   and different times there are. #}
with occasions as (
    select
        _sf_moment,
        count(*) as size,
        max(_sf_latest) as latest,
        _sf_moment - lag(_sf_moment) over (partition by _sf_key order by _sf_moment) as gap
    from {{ source }}
    group by _sf_key, _sf_moment
)

select median(gap), max(latest) - quantile_disc(_sf_moment, 0.005), sum(size), count(*)
from occasions
