{# One row: how many rows are still open, then the share of them in which each column is filled.
   Rows from before the outcome was recorded at all are not open. #}
select count(*){% for column in columns %}, count({{ column | ident }}) / count(*){% endfor %}

from {{ source }}
where _sf_outcome is null
{% if arrival %}
    and ({{ arrival | ident }} >= (select min({{ arrival | ident }}) from {{ labelled }})) is not false
{% endif %}
