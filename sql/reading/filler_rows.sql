{# One row for each row that is empty or repeats the header. #}
{% import "reading/cells.sql" as cells %}
with suspects as (
    {# The first cell alone clears nearly every row. #}
    select rowid, concat({{ columns | join(", ") }}) as joined
    from {{ source }}
    where coalesce({{ columns[0] }} < '!' or {{ columns[0] }} = {{ header[0] | literal }}, true)
)

select rowid, {{ cells.trimmed("joined") }} is null as is_empty
from suspects
where is_empty {% if columns | length > 1 %}or joined = {{ header | join | literal }}{% endif %}
