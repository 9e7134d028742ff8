-- PostgreSQL runs this once, when its volume is new.
create database prefect;
create database mlflow;
create database scores;
