package database

// OpenWith is Open with another release's migrations.
var OpenWith = open

// Tables lists our tables in an SQLite database, in an order in which they can be filled.
var Tables = (*DB).tables
