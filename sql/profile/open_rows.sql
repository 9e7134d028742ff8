{# One row: how many rows are still open, then the share of them in which each column is filled. #}
select count(*){% for column in columns %}, count({{ column | ident }}) / count(*){% endfor %}

from {{ source }}
where _sf_outcome is null and {{ target | ident }} is not null
