{# One row for each row of the source, by `_sf_row`: the phrases of a column. #}
{% import "text/macros.sql" as text %}
select {{ text.phrases("words") }} as phrases
from (select _sf_row, {{ text.words(column | ident) }} as words from {{ source }})
order by _sf_row
