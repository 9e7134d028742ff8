{# One row for each labelled row: the features as people read them. #}
{% import "features/macros.sql" as features %}
{% macro label(code, labels) -%}
    ({{ labels | literal }}::{{ enum(labels | unique(true) | list) }}[])[({{ code }})::integer + 1]
{%- endmacro %}
select
    _sf_row,
    _sf_split,
    {{ target | ident }}
{% for feature in recipe.features %}
    {% set code = "_sf_x" ~ loop.index0 %}
    {% if feature.kind == "combination" %}
    , {{ label("coalesce(" ~ code ~ ", " ~ feature.levels | length ~ ")", feature.levels + ["other"]) }} as {{ feature.name | ident }}
    {% elif feature.kind == "bucket" %}
    , {{ label(code, feature.levels) }} as {{ feature.name | ident }}
    {% elif feature.source_kind == "date" and not feature.date_part %}
    , {{ feature.column | ident }}
    {% else %}
    , {{ features.value(feature) }} as {{ feature.name | ident }}
        {% if feature.edge_labels %}
    , {{ label(features.bucket(code, feature.edges), feature.edge_labels) }} as {{ recipe.name_beside(feature, "bucket", target) | ident }}
        {% elif feature.levels | length > cap + 1 %}
    , case when {{ code }} >= {{ cap }} then 'other' else {{ features.value(feature) }} end as {{ recipe.name_beside(feature, "capped", target) | ident }}
        {% endif %}
    {% endif %}
{% endfor %}
from {{ source }}
