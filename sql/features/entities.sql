{# One row for each entity of the labelled rows, and whether the holdout model was fitted on it. #}
{% import "profile/macros.sql" as profile %}
select {{ profile.segment(by) }} as _sf_group, bool_or(_sf_split = 'train')::double as _sf_trained
from {{ source }}
group by _sf_group
order by _sf_group
