{# One row for each row of `input`, in its order: its columns, the prediction, the probabilities. #}
{% import "export/tables.sql" as tables %}
{% set models = {"routed": "_sf_route", "shared": "1"} %}
-- Stratafit model {{ name }}, version {{ version }}: scores the rows of a table or view named input.
{% for one in events %}
-- It needs the events in a table or view named {{ one.table.name | tojson }}, with the columns {{ one.table.read | map("tojson") | join(", ") }}.
{% endfor %}
with _sf_found as (
    select
        struct_pack(*columns(lambda name: lower(name) not in list_transform({{ added | literal }}, lambda ours: lower(ours)))) as _sf_input
        , row_number() over () as _sf_row
    {% for header in headers %}
        , columns({{ header | literal }}) as _sf_cell{{ loop.index0 }}
    {% endfor %}
    from input
),

_sf_typed as (
    select
        _sf_input, _sf_row
    {% for column, value in typed.items() %}
        , {{ value }} as {{ column | ident }}
    {% endfor %}
    from _sf_found
),

{% if events %}
{% include "export/events.sql" %}
{% endif %}
{% for table, columns in histories.items() %}
{{ table }} as (
    select
    {% for column, type, values in columns %}
        unnest({{ values | literal }}::json::{{ type }}[]) as {{ column }}{{ "," if not loop.last }}
    {% endfor %}
),

{% endfor %}
_sf_matrix as (
from {{ matrix }}
),

_sf_routed as (
    select
        _sf_input, _sf_row,
        [
        {%- for feature in recipe.features %}_sf_x{{ loop.index0 }}, {% endfor -%}
        {{ "_sf_time" if recipe.time else "null" }}, {{ "nullif(_sf_segment, -1)" if recipe.segment_by else "null" -}}
        ]::double[] as _sf_values,
        {{ "_sf_offset" if recipe.exposure else "0" }} as _sf_offset,
    {% if has_newcomer %}
        if(_sf_newcomer, {{ own | length + 2 }}, {{ "coalesce(list_position(" ~ own | literal ~ ", _sf_segment), 0) + 1" if own else 1 }}) as _sf_route
    {% elif own %}
        coalesce(list_position({{ own | literal }}, _sf_segment), 0) + 1 as _sf_route
    {% else %}
        1 as _sf_route
    {% endif %}
    from _sf_matrix
),

{# A row of its own, because DuckDB would build a constant list again for every 2,048 values. #}
_sf_model as materialized (
    select
    {% for name, stage in stages.items() %}
        {{ ", " if not loop.first }}
        {%- for list, type, values in stage.columns %}
        {{ values | literal }}::{{ type }}[] as {{ name }}_{{ list }}{{ "," if not loop.last }}
        {% endfor %}
    {% endfor %}
),

_sf_placed as (
    select
        *
    {% for name, stage in stages.items() %}
        , {{ tables.places(name, models[name], stage.steps) }} as {{ name }}_places
        , {{ tables.slopes(name, models[name]) }} as {{ name }}_slopes
    {% endfor %}
    from _sf_routed, _sf_model
),

_sf_located as (
    select
        *
    {% for name, stage in stages.items() %}
        , {{ tables.cells(name, models[name], stage.dimensions) }} as {{ name }}_cells
    {% endfor %}
    from _sf_placed
),

_sf_scored as (
    select
        *,
        [
    {% for index in range(scores) %}
        {% for name in stages %}
        {{ "+ " if not loop.first }}{{ tables.score(name, index) }}
        {% endfor %}
        {{ "," if not loop.last else "]" }}
    {% endfor %}
        as _sf_scores
    from _sf_located
){% if target.classes %},

_sf_odds as (
    select
        *,
    {% if target.task == "binary" %}
        [exp(least(-_sf_scores[1], 0)), exp(least(_sf_scores[1], 0))] as _sf_odds
    {% else %}
        list_transform(_sf_scores, lambda score: exp(score - list_max(_sf_scores))) as _sf_odds
    {% endif %}
    from _sf_scored
),

_sf_totalled as (
    select *, list_sum(_sf_odds) as _sf_total
    from _sf_odds
)
{% endif %}

select
    _sf_input.*,
{% if not target.classes %}
    {% if multiplies %}
    exp(least(_sf_scores[1] + _sf_offset, 200)) as prediction
    {% else %}
    {{ "greatest(_sf_scores[1], 0)" if never_negative else "_sf_scores[1]" }} as prediction
    {% endif %}
from _sf_scored
{% else %}
    {% if threshold is none %}
    {{ target.classes | literal }}[list_position(_sf_odds, list_max(_sf_odds))] as prediction
    {% else %}
    {{ target.classes | literal }}[1 + (_sf_odds[2] / _sf_total >= {{ threshold | literal }})::integer] as prediction
    {% endif %}
    {% for label in target.classes %}
    , _sf_odds[{{ loop.index }}] / _sf_total as {{ ("probability_" ~ label) | ident }}
    {% endfor %}
from _sf_totalled
{% endif %}
order by _sf_row
