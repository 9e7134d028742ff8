{# One row for each row of some periods: its period, and a hash of each column. #}
select _sf_period{% for column in columns %}, hash({{ column | ident }}){% endfor %}

from {{ source }}
where _sf_period in (select unnest({{ periods | literal }}))
order by _sf_row
