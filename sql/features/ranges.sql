{# One row: each column's lowest and highest value. #}
select
{% for column in columns %}
    [min({{ column | ident }}), max({{ column | ident }})]{{ "," if not loop.last }}
{% endfor %}
from {{ source }}
