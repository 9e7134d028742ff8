{# One row for each row of the source, with its entity and whether the model has not met that. #}
{% import "profile/macros.sql" as profile %}
select
    source.*,
    md5_number_lower({{ profile.segment(by) }}) as _sf_entity,
    {{ "entities._sf_trained is null" if served else "entities._sf_trained is distinct from 1" }} as _sf_newcomer
from {{ source }} as source
left join _sf_entities as entities on {{ profile.segment(by) }} = entities._sf_group
