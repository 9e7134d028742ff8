{# How one typed column becomes one feature. Training, scoring and export all come through here. #}

{% macro text(column, kind) -%}
    {%- if kind == "number" -%}
        regexp_replace({{ column | ident }}::varchar, '\.0$', '')
    {%- elif kind == "date" -%}
        replace({{ column | ident }}::varchar, ' 00:00:00', '')
    {%- else -%}
        {{ column | ident }}
    {%- endif -%}
{%- endmacro %}

{% macro days(column, kind) -%}
    {%- if kind == "date" -%}
        (epoch({{ column | ident }}) / 86400)
    {%- else -%}
        {{ column | ident }}
    {%- endif -%}
{%- endmacro %}

{# The value as a person would read it: text for a category, else a number. #}
{% macro value(feature) -%}
    {%- if feature.kind == "category" -%}
        {{ text(feature.column, feature.source_kind) }}
    {%- elif feature.score -%}
        {{ feature.score }}
    {%- elif feature.date_part -%}
        date_part({{ feature.date_part | literal }}, {{ feature.column | ident }})::double
    {%- else -%}
        {{ days(feature.column, feature.source_kind) }}
    {%- endif -%}
{%- endmacro %}

{% macro bucket(number, edges) -%}
    case
    {%- for edge in edges %} when {{ number }} < {{ edge | literal }} then {{ loop.index0 }}{% endfor %}
    when {{ number }} is not null then {{ edges | length }} end
{%- endmacro %}

{% macro code(feature) -%}
    {%- set value = value(feature) -%}
    {%- if feature.kind == "category" -%}
        case when {{ value }} is not null
            then coalesce({{ position(value, feature.levels) }}, {{ feature.levels | length }}) end
    {%- elif feature.kind == "bucket" -%}
        {{ bucket(value, feature.cuts) }}
    {%- else -%}
        {#- Squares of larger numbers overflow in the models. -#}
        case when abs({{ value }}) > 1e30 then sign({{ value }}) * 1e30 else {{ value }} end
    {%- endif -%}
{%- endmacro %}

{# The number of a combination's cell, from its parts' codes: no separator can confuse two cells. #}
{% macro cell(recipe, axes) -%}
    {{ "(" * axes | length }}0::bigint
    {%- for part in axes -%}
        {%- set code = "_sf_x" ~ recipe.index(part.feature) -%}
        {%- set size = recipe.part_size(part) %}
        * {{ size }} + case when {{ code }} is null then {{ size - 1 }} else
        {% if part.levels %}least({{ code }}, {{ part.levels }})::bigint{% else %}{{ bucket(code, part.edges) }}{% endif %} end)
    {%- endfor -%}
{%- endmacro %}

{# As a segment, but a blank is a value like any other. #}
{% macro series(columns) -%}
    {%- for column, kind in columns.items() -%}
        coalesce({{ text(column, kind) }}, '(blank)'){{ " || chr(31) || " if not loop.last }}
    {%- else -%}
        'all' || ''
    {%- endfor -%}
{%- endmacro %}

{# Blank when any of the segment's columns is. #}
{% macro segment(columns) -%}
    {%- for column, kind in columns.items() -%}
        {{ text(column, kind) }}{{ " || chr(31) || " if not loop.last }}
    {%- endfor -%}
{%- endmacro %}
