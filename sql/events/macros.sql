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

{# An event that has only a day, or a month, may have come after a row of the same one. #}
{% macro row_moment(table, column) -%}
    {%- if not table.grain -%}
        {{ moment(table, column) }}
    {%- else -%}
        epoch(date_trunc('{{ table.grain }}', {{ column | ident }}))
    {%- endif -%}
{%- endmacro %}

{% macro day(table, column) -%}
    floor({{ moment(table, column) }} / {{ table.unit }})
{%- endmacro %}

{% macro is_kind(table, kind) -%}
    (lower({{ features.text(kind[0], table.formats[kind[0]].kind) }}) = {{ kind[1] | literal }})
{%- endmacro %}
