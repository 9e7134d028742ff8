{# Expressions that look a row up in a model's tables, as models/additive.py does. `_sf_values`
   holds the row's features. The lists of a `stage` hold several models; `model` picks the row's. #}

{% macro members(stage, kind, model) -%}
    range({{ stage }}_first_{{ kind }}[{{ model }}], {{ stage }}_first_{{ kind }}[{{ model }} + 1])
{%- endmacro %}

{# The row's place along each axis. A number's is found by halving among the axis's edges. #}
{% macro places(stage, model, steps) -%}
    list_transform(
            list_transform({{ members(stage, "axis", model) }}, lambda i: {
                'x': _sf_values[{{ stage }}_axis_feature[i]],
                'blank': {{ stage }}_axis_size[i] - 1,
                'edges': {{ stage }}_axis_edges[i]
            }),
            lambda axis: case
                when axis['x'] is null then axis['blank']
                when axis['edges'] is null then least(axis['x'], axis['blank'] - 1)::integer
                else list_reduce({{ steps | literal }}, lambda place, step: place + step * (
                    place + step < axis['blank']
                    and {{ stage }}_edges[axis['edges'] + place + step] <= axis['x']
                )::integer, 0)
            end
        )
{%- endmacro %}

{% macro slopes(stage, model) -%}
    {%- set value = "_sf_values[" ~ stage ~ "_slope_feature[i]]" -%}
    list_transform({{ members(stage, "slope", model) }}, lambda i: if(
            {{ value }} is null,
            0,
            least(greatest({{ value }}, {{ stage }}_slope_low[i]), {{ stage }}_slope_high[i])
                - {{ stage }}_slope_centre[i]
        ))
{%- endmacro %}

{# For each term: where the row's entry is, and what it is multiplied by. #}
{% macro cells(stage, model, dimensions) -%}
    list_transform({{ members(stage, "term", model) }}, lambda i: {
            'factor': coalesce({{ stage }}_slopes[{{ stage }}_term_slope[i]], 1),
            'entry': {{ stage }}_term_start[i]
            {% for back in range(dimensions) %}
                {% set dimension = "i * " ~ dimensions ~ " - " ~ back %}
                + coalesce({{ stage }}_places[{{ stage }}_dimension_axis[{{ dimension }}]], 0) * {{ stage }}_dimension_stride[{{ dimension }}]
            {% endfor %}
        })
{%- endmacro %}

{% macro score(stage, index) -%}
    list_sum(list_transform({{ stage }}_cells, lambda cell: cell['factor'] * {{ stage }}_values_{{ index }}[cell['entry']]))
{%- endmacro %}
