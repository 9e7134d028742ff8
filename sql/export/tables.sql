{# Expressions that look a row up in a model's tables, as models/additive.py does. `_sf_values`
   holds the row's features, and `model` says which of a stage's models serves it.
   A long list is parsed much faster as one string than as so many literals. #}

{% macro list(stage, name, type="integer") -%}
    ({{ stage.lists[name] | literal }}::{{ type }}[])
{%- endmacro %}

{% macro members(stage, kind, model) -%}
    range({{ list(stage, "first_" ~ kind) }}[{{ model }}], {{ list(stage, "first_" ~ kind) }}[{{ model }} + 1])
{%- endmacro %}

{# The row's place along each axis. A number's is found by halving among the axis's edges. #}
{% macro places(stage, model) -%}
    list_transform(
            list_transform({{ members(stage, "axis", model) }}, lambda i: {
                'x': _sf_values[{{ list(stage, "axis_feature") }}[i]],
                'blank': {{ list(stage, "axis_size") }}[i] - 1,
                'edges': {{ list(stage, "axis_edges") }}[i]
            }),
            lambda axis: case
                when axis['x'] is null then axis['blank']
                when axis['edges'] is null then least(axis['x'], axis['blank'] - 1)::integer
                else list_reduce({{ stage.steps | literal }}, lambda place, step: place + step * (
                    place + step < axis['blank']
                    and {{ list(stage, "edges", "double") }}[axis['edges'] + place + step] <= axis['x']
                )::integer, 0)
            end
        )
{%- endmacro %}

{% macro slopes(stage, model) -%}
    list_transform({{ members(stage, "slope", model) }}, lambda i:
            if(_sf_values[{{ list(stage, "slope_feature") }}[i]] is null, 0, least(
                greatest(_sf_values[{{ list(stage, "slope_feature") }}[i]], {{ list(stage, "slope_low", "double") }}[i]),
                {{ list(stage, "slope_high", "double") }}[i]
            ) - {{ list(stage, "slope_centre", "double") }}[i])
        )
{%- endmacro %}

{# For each term: where the row's entry is, and what it is multiplied by. #}
{% macro cells(stage, model, places, slopes) -%}
    list_transform({{ members(stage, "term", model) }}, lambda i: {
            'entry': {{ list(stage, "term_start") }}[i]
            {% for axes, strides in stage.sides %}
                + coalesce({{ places }}[({{ axes | literal }}::integer[])[i]], 0) * ({{ strides | literal }}::integer[])[i]
            {% endfor %}
            , 'factor': coalesce({{ slopes }}[{{ list(stage, "term_slope") }}[i]], 1)
        })
{%- endmacro %}

{% macro score(stage, cells, index) -%}
    list_sum(list_transform({{ cells }}, lambda cell:
            cell['factor'] * ({{ stage.entries[index] | literal }}::double[])[cell['entry']]
        ))
{%- endmacro %}
