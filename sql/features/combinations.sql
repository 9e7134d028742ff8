{# One row for each coded row of the source, with the code of each combination. #}
{% import "features/macros.sql" as features %}
select
    *
{% for feature in recipe.features %}
    {% if feature.kind == "combination" %}
    , (list_position({{ feature.cells | literal }}::bigint[], {{ features.cell(recipe, feature.axes) }}) - 1)::double as _sf_x{{ loop.index0 }}
    {% endif %}
{% endfor %}
from {{ source }}
