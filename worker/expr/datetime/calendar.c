/*
 * calendar.c
 *		The English names of months and days.
 */
#include "expr/datetime/calendar.h"

const char *const calendar_month_names[MONTHS_PER_YEAR] = {
	"January", "February", "March",		"April",   "May",	   "June",
	"July",	   "August",   "September", "October", "November", "December"};

const char *const calendar_weekday_names[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
											   "Thursday", "Friday", "Saturday"};
