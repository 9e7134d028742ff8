{# One row for each column and scope (all rows or the new ones, of the table or of a segment): how
   it differs from the champion's data. Each row is held against its own segment, so a change in
   the mix of segments is no difference. #}
with current as materialized ({{ current }}),

stored as (
    select *, sum(variance * numbers) over by_name / sum(numbers) over by_name as usual_variance
    from {{ reference }}
    window by_name as (partition by name)
),

pooled as (
    select
        name,
        sum(size) as size,
        sum(blanks) as blanks,
        sum(numbers) as numbers,
        sum(magnitude * numbers) / sum(numbers) as magnitude,
        sum((variance + magnitude ** 2) * numbers) / sum(numbers)
            - (sum(magnitude * numbers) / sum(numbers)) ** 2 as variance
    from stored
    group by name
),

by_segment as (
    select
        current.*,
        stored.size as old_size,
        stored.blanks as old_blanks,
        stored.numbers as old_numbers,
        stored.magnitude as old_magnitude,
        greatest(stored.variance, usual_variance) as old_variance
    from current
    inner join stored using (segment, name)
),

{# Where no segment is known any more, the table as a whole is still held to the contract. #}
paired as (
    from by_segment
    union all
    select
        current.* replace ('' as segment),
        pooled.size, pooled.blanks, pooled.numbers, pooled.magnitude, greatest(pooled.variance, 0)
    from current
    inner join pooled using (name)
    where not exists (from by_segment)
),

scoped as (
    select
        *,
        if(old_numbers > 0, numbers, 0) as compared,
        sum(size) over (partition by segment, name) / old_size as growth
    from paired, (values (false), (true)) as ages (only_new)
    where is_new or not only_new
)

select
    name,
    segment,
    only_new,
    sum(size) as size,
    sum(blanks) / sum(size) as blank_share,
    sum(size * old_blanks / old_size) / sum(size) as old_blank_share,
    {# The rows that the stored figure rests on, as far as this scope draws on them. #}
    sum(size) ** 2 / sum(size ** 2 / old_size) as old_size,
    sum(size * growth) / sum(size) as growth,
    sum(compared) as numbers,
    sum(compared) ** 2 / sum(compared ** 2 / nullif(old_numbers, 0)) as old_numbers,
    sum(compared * (magnitude - old_magnitude)) / nullif(sum(compared), 0) as shift,
    sqrt(sum(compared * old_variance) / nullif(sum(compared), 0)) as deviation,
    max(variance) = 0 and min(magnitude) = max(magnitude) as is_one_value,
    count(*) over () as scopes
from scoped
group by grouping sets ((name, only_new), (name, only_new, segment))
having segment is distinct from ''
{# Of the many segments, only those that could be in breach. #}
qualify segment is null or abs(shift) > {{ least_shift | literal }}
    or (blank_share > old_blank_share and sum(blanks) >= {{ least_blanks }})
order by name, segment nulls first, only_new
