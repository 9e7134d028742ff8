{# One row for each column, in the whole batch (no segment) and in each known segment: its PSI
   against the training rows, and its shares of blank and unseen values. #}
with counts as (
    select name, segment, bin, size as old, 0 as new from {{ reference }}
    union all
    select name, segment, bin, 0, size from ({{ current }})
),

bins as (
    select name, segment, bin, sum(old) as old, sum(new) as new
    from counts
    group by grouping sets ((name, bin), (name, segment, bin))
    having segment is distinct from ''
),

{# Half a row in each bin keeps an empty one finite. #}
shares as (
    select
        *,
        (old + 0.5) / sum(old + 0.5) over scope as old_share,
        (new + 0.5) / sum(new + 0.5) over scope as new_share,
        sum(old + new) over (partition by name, segment, bin) / sum(old + new) over scope as joint_share,
        sum(old) over scope as old_rows,
        sum(new) over scope as new_rows
    from bins
    window scope as (partition by name, segment)
)

select
    name as "column",
    segment,
    new_rows as rows,
    count(*) as bins,
    round(sum((new_share - old_share) * ln(new_share / old_share)), 6) as psi,
    {# The G statistic, which is chi-squared where nothing has changed. #}
    2 * sum(
        old * ln(greatest(old, 1) / old_rows / joint_share)
        + new * ln(greatest(new, 1) / new_rows / joint_share)
    ) as surprise,
    sum(if(bin = -1, new, 0)) / new_rows as blank_share,
    sum(if(bin = -1, old, 0)) / old_rows as training_blank_share,
    sum(if(bin = -2, new, 0)) / new_rows as unseen_share,
    old_rows as training_rows,
    count(*) over () as scopes
from shares
where old_rows > 0 and new_rows > 0
group by name, segment, old_rows, new_rows
{# Of the many segments, only those that differ more than is usual by chance. #}
qualify segment is null or surprise > 2 * count(*)
order by segment nulls first, psi desc, name
