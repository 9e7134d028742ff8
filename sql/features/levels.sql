{# One row for each level, the most frequent in the training rows first. Levels that only the
   holdout has come last, so that the served model can learn them and the holdout model never meets them. #}
{% import "features/macros.sql" as features %}
select {{ features.segment(columns) }} as _sf_level
from {{ source }}
where _sf_level is not null
group by _sf_level
having count(*) >= {{ least }}
order by count_if(_sf_split = 'train') desc, _sf_level
limit {{ limit }}
