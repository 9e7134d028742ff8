{# One row for each column: the best out-of-fold AUC that it reaches alone, each class against the
   rest, averaged over the most frequent classes. Then the highest of those, and its class. #}
with ranked as materialized ({% include "profile/ranked.sql" %}),

classes as (
    select outcome as class, count(*) as members, sum(count(*)) over () - count(*) as others
    from ranked
    where place = 1
    group by outcome
    qualify least(members, others) >= {{ min_rows }}
        {# Of two classes, each has the other's AUC. #}
        and (count(*) over () > 2 or class = min(class) over ())
    order by members desc, class
    limit 10
),

counts as (
    select place, grain, bin, fold, outcome, count(*) as size
    from ({% include "profile/binned.sql" %})
    group by all
),

bins as (
    select
        place, grain, bin, class,
        any_value(members / (members + others)) as prior,
        sum(size) as size,
        sum(if(outcome = class, size, 0)) as hits
    from counts, classes
    group by place, grain, bin, class, fold
),

guesses as (
    select
        *,
        round((sum(hits) over bin - hits + prior) / (sum(size) over bin - size + 1), 9) as guess
    from bins
    window bin as (partition by place, grain, bin, class)
),

ties as (
    select
        place, grain, class,
        sum(hits) as tied_hits,
        sum(size - hits) as misses,
        sum(misses) over (partition by place, grain, class order by guess) - misses / 2 as beaten
    from guesses
    group by place, grain, class, guess
),

areas as (
    select place, class, sum(tied_hits * beaten) / sum(tied_hits) / sum(misses) as area
    from ties
    group by place, grain, class
    union all
    {# The number itself as the score: no bin blurs a threshold that sets a rare class apart. #}
    select
        place,
        class,
        0.5 + abs(
            sum(total) filter (outcome = class) / sum(size) filter (outcome = class)
            - sum(total) filter (outcome != class) / sum(size) filter (outcome != class)
        )
    from (
        select place, outcome, sum(position) as total, count(*) as size
        from ranked
        where is_ordered
        group by all
    ), classes
    group by place, class
)

select
    place,
    round(least(greatest(avg(area), 0.5), 1), 4) as strength,
    round(least(max(area), 1), 4) as best,
    first(class order by area desc, class) as best_class
from (select place, class, max(area) as area from areas group by place, class)
group by place
