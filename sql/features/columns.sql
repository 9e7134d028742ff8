{# One row for each row of the source: its columns, the features' codes, its segment and time. #}
{% import "features/macros.sql" as features %}
select
    *
{% for feature in recipe.features if feature.kind != "combination" %}
    , ({{ features.code(feature) }})::double as _sf_x{{ loop.index0 }}
{% endfor %}
{% if recipe.segment_by %}
    {% set segment = (features.series if recipe.forecast else features.segment)(recipe.segment_by) %}
    , coalesce({{ position(segment, recipe.segments) }}, -1) as _sf_segment
{% endif %}
{% if recipe.time %}
    , {{ features.days(recipe.time, recipe.time_kind) }} as _sf_time
{% endif %}
from {{ source }}
