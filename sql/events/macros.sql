{# How rows and events are matched, and put on one time line. #}
{% import "features/macros.sql" as features %}

{# Blank when any of its columns is. #}
{% macro key(formats, columns=none) -%}
    {%- for column in columns or formats -%}
        {{ features.text(column, formats[column].kind) }}{{ " || chr(31) || " if not loop.last }}
    {%- endfor -%}
{%- endmacro %}

{% macro moment(table, column) -%}
    {{ "epoch(" ~ column | ident ~ ")" if table.is_dated else column | ident }}
{%- endmacro %}

{# An event without an hour may have come after a row of the same day. #}
{% macro row_moment(table, column) -%}
    {%- if table.has_clock -%}
        {{ moment(table, column) }}
    {%- else -%}
        epoch(date_trunc('day', {{ column | ident }}))
    {%- endif -%}
{%- endmacro %}

{% macro day(table, column) -%}
    floor({{ moment(table, column) }} / {{ table.unit }})
{%- endmacro %}
