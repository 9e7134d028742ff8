{# The expressions that the profile's queries share. #}
{% import "features/macros.sql" as features %}

{# Squares of larger numbers overflow. #}
{% macro bounded(number) -%}
    case when abs({{ number }}) > 1e30 then sign({{ number }}) * 1e30 else {{ number }} end
{%- endmacro %}

{# Any cell as a number. Text becomes its hash, which keeps equality and nothing else. #}
{% macro as_number(column, kind) -%}
    {%- if kind in ("number", "date") -%}
        ({{ bounded(features.days(column, kind)) }})::double
    {%- else -%}
        case when {{ column | ident }} is not null then (hash({{ column | ident }}) >> 11)::double end
    {%- endif -%}
{%- endmacro %}

{# A row's segment as text: empty where it has none. #}
{% macro segment(columns) -%}
    coalesce({{ features.segment(columns) if columns else "null" }}, '')
{%- endmacro %}
