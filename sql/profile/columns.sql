{# One row: a summary of each column over all labelled rows. Twins have the same checksum. #}
{% import "profile/macros.sql" as profile %}
select
{% for column, kind in columns.items() %}
    {
        'filled': count({{ column | ident }}),
        'checksum': bit_xor(hash(hash({{ column | ident }}) >> 1, _sf_row)),
    {% if kind in ("number", "date") %}
        'low': min({{ profile.as_number(column, kind) }}),
        'high': max({{ profile.as_number(column, kind) }})
    {% else %}
        'levels': count(distinct {{ column | ident }})
    {% endif %}
    }{{ "," if not loop.last }}
{% endfor %}
from labelled
