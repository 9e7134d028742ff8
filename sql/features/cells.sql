{# One row for each of a combination's most frequent cells in the training rows. #}
{% import "features/macros.sql" as features %}
select {{ features.cell(recipe, axes) }} as _sf_cell
from {{ source }}
where _sf_split = 'train'
group by _sf_cell
order by count(*) desc, _sf_cell
limit {{ limit }}
