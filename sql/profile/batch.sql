{# One row: for each main driver, the shares of the batch that are blank and far out of range. #}
{% import "profile/macros.sql" as profile %}
select
{% for column, driver in drivers.items() %}
    [
        avg(({{ column | ident }} is null)::integer),
    {% if driver.range %}
        avg((({{ profile.as_number(column, "number") }} not between {{ driver.range[0] | literal }} and {{ driver.range[1] | literal }}) is true)::integer)
    {% else %}
        0
    {% endif %}
    ]{{ "," if not loop.last }}
{% endfor %}
from {{ source }}
