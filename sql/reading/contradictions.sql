{# One row for the first row, if any, with a cell that its column's stored format does not read. #}
{% import "reading/cells.sql" as cells %}
select 1
from {{ source }}
where false
{% for name, format in formats.items() %}
    {% set cell = name | ident %}
    {% if format.kind == "number" %}
    or case when contains({{ cell }}, {{ ("." if format.decimal == "," else ",") | literal }})
        then {{ "true" if not format.decimal else "not " ~ cells.fits(cell, format.decimal) }} end
    {% else %}
    or case when {{ cells.date(texts[name], format.date_patterns, format.date_words) }} is null
        then regexp_matches({{ texts[name] }}, '\d') end
    {% endif %}
{% endfor %}
limit 1
