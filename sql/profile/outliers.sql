{# One row: for each column and each of its pairs of fences, how many labelled rows lie beyond, and
   then, if it has disguised blanks, how many of those rows are such. The conditions stand apart
   from the counts, or the time would grow with the square of the columns. #}
select count_if(columns(*))
from (
    select
    {% for column, pairs in fences.items() %}
    {% for fence in pairs %}
        {% set beyond = column | ident ~ " not between " ~ fence.low | literal ~ " and " ~ fence.high | literal %}
        {{ beyond }},
        {% if column in disguised %}
        {{ beyond }} and {{ column | ident }} in {{ disguised[column] | literal }},
        {% endif %}
    {% endfor %}
    {% endfor %}
    from {{ source }}
)
