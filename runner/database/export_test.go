package database

// OpenWith is Open with another release's migrations.
var OpenWith = open
