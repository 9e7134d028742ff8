{# One row for each training row, as a changed configuration would read and filter it. #}
with blanked as (
    select
        *
    {% if expressions %}
        exclude ({{ expressions | map("ident") | join(", ") }})
    {% endif %}
    {% if missing %}
        replace (
        {% for column, values in missing.items() %}
            if({{ column | ident }} in {{ values | literal }}, null, {{ column | ident }})
                as {{ column | ident }}{{ "," if not loop.last }}
        {% endfor %}
        )
    {% endif %}
    from {{ source }}
),

recomputed as (
    {% with source = "blanked" %}{% include "features/expressions.sql" %}{% endwith %}

)

select
    * replace (true{% for filter in filters %} and ({{ filter }}
    ) is not false{% endfor %} as _sf_trainable)
from recomputed
