{# One row for each phrase of the source, in its order. #}
{% import "text/macros.sql" as text %}
select {{ text.shown("phrase") }} from {{ source }}
