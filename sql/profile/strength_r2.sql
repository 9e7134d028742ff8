{# One row for each column: the best out-of-fold R² that it reaches alone. #}
with ranked as materialized (
    select * replace (outcome - (select avg(outcome) from ({{ sample }})) as outcome)
    from ({% include "profile/ranked.sql" %})
),

total as (
    select sum(outcome * outcome) as squares from ranked where place = 1
),

bins as (
    select place, grain, bin, count(*) as size, sum(outcome) as sum, sum(outcome * outcome) as squares
    from ({% include "profile/binned.sql" %})
    group by place, grain, bin, fold
),

bin_guesses as (
    select *, (sum(sum) over bin - sum) / (sum(size) over bin - size + 0.5) as guess
    from bins
    window bin as (partition by place, grain, bin)
),

{# Bins blur the long tail of a skewed outcome. A line, fitted on the other half, does not. #}
lines as (
    select
        place,
        1 - fold % 2 as half,
        regr_slope(outcome, value) as slope,
        regr_intercept(outcome, value) as intercept,
        avg(outcome) filter (value is null) as if_blank
    from ranked
    where is_ordered
    group by all
),

errors as (
    select place, sum(squares - 2 * guess * sum + size * guess * guess) as error
    from bin_guesses
    group by place, grain
    union all
    select ranked.place, sum((outcome - coalesce(intercept + slope * value, if_blank, 0)) ** 2)
    from ranked
    inner join lines on ranked.place = lines.place and fold % 2 = half
    group by ranked.place
),

outcome_steps as (
    select outcome, row_number() over (order by outcome) as outcome_step
    from (select distinct outcome from ranked where place = 1)
),

{# Neither follows a curved copy, such as a logarithm, to the end of that tail. The order does. #}
copies as (
    select place, corr(step, outcome_step) ** 2 * count(value) / count(*) as strength
    from ranked
    inner join outcome_steps using (outcome)
    where is_ordered
    group by place
    having strength between {{ leak | literal }} and 2
)

select place, round(least(greatest(max(strength), 0), 1), 4) as strength
from (
    select place, 1 - error / squares as strength from errors, total where squares > 0
    union all
    from copies
)
where isfinite(strength)
group by place
