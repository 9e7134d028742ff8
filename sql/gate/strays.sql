{# One row for each new or rewritten outcome that is further from the `unchanged` ones than twice their
   span, such as 999999. More than a few are no strays, and the champion's error judges them. #}
with old as (
    select min(_sf_outcome) as low, max(_sf_outcome) as high
    from {{ source }}
    where {{ unchanged }}
    having count(*) >= 100
)

select _sf_print
from {{ source }} as labelled, old
where greatest(old.low - _sf_outcome, _sf_outcome - old.high) > 2 * (old.high - old.low)
qualify count(*) over () < {{ most | literal }}
