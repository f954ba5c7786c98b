/*
 * profile.h
 *		A stored query, unpacked and summed up for the views and the page.
 */
#ifndef DRILL_PROFILE_H
#define DRILL_PROFILE_H

#include "profile/history.h"
#include "profile/total.h"

typedef struct MinorProfile
{
	int major;
	int number;
	const char *worker;
	const Drill__FragmentStatus *status; /* null if it has sent none, or is the backend's */
	OperatorTotal *operators;			 /* by number */
	OperatorTotal sum;					 /* of those; its rows are the sender's */
	double progress;					 /* of its scans, or negative if it has none */
} MinorProfile;

typedef struct MajorProfile
{
	int number;
	bool in_backend;
	Drill__RecordedOperator **described; /* by number */
	OperatorTotal *operators;
	int operator_count;
	OperatorTotal sum;
	List *minors; /* MinorProfiles; the backend's has one */
} MajorProfile;

/* Its texts are in this database's encoding. */
typedef struct Profile
{
	QueryHeader header;
	const char *statement;
	const char *error; /* or null */
	int64 microseconds;
	List *majors;  /* MajorProfiles, by number */
	List *workers; /* their names, sorted */
	OperatorTotal sum;
	double progress;
} Profile;

extern Profile *profile_unpack(const StoredQuery *stored);

extern const char *profile_state_name(const Profile *profile);
extern const char *profile_minor_state_name(const Profile *profile, const MinorProfile *minor);

/* After the query's start.  The minor fragment must have a status. */
extern int64 profile_minor_start_microseconds(const Profile *profile, const MinorProfile *minor);

#endif
