package tasks

import (
	"slices"
	"strings"
)

// The names under which JSON files keep each thing, folded. Where a file has several, the earliest here counts and
// the others reach the prompt as unknown fields.
var (
	// A list under a name of the first row is preferred to one of the second, and so on.
	listNames = [][]string{
		strings.Fields("tasks userstories stories"),
		strings.Fields("features items units issues tickets todos workitems backlog"),
		groupNames,
		strings.Fields("subtasks steps requirements tests testcases"),
	}
	groupNames = strings.Fields("phases epics milestones sprints stages waves sections categories groups")

	projectNames     = strings.Fields("project projectname name title feature featurename")
	overviewNames    = strings.Fields("description projectdescription goal overview summary")
	branchNames      = strings.Fields("branchname branch")
	settingsNames    = strings.Fields("config settings")
	testCommandNames = strings.Fields("testcommand testcmd")

	idNames          = strings.Fields("id taskid storyid featureid key")
	titleNames       = strings.Fields("title name subject summary task story feature")
	descriptionNames = strings.Fields("description desc details body text content prompt instructions userstory requirement")
	criteriaNames    = strings.Fields(`acceptancecriteria acceptance criteria successcriteria acceptancetests
		definitionofdone donewhen verification verificationsteps teststrategy teststeps tests checks steps`)
	priorityNames = strings.Fields("priority prio")
	specNames     = strings.Fields("spec specfile specpath parentspec specref")

	dependencyNames = strings.Fields("dependson dependencies depends deps blockedby")
	// These may hold ids or prose.
	looseDependencyNames = strings.Fields("requires prerequisites needs after")
	// These name the tasks that wait for this one.
	dependentNames = strings.Fields("blocks")
	directionNames = slices.Concat(dependencyNames, looseDependencyNames, dependentNames)

	flagNames   = strings.Fields("passes passed passing pass done isdone completed iscompleted complete iscomplete finished")
	statusNames = strings.Fields("status state")
	// These name a stage of the work, the last stage first. They count only where nothing else gives the state.
	stageNames = strings.Fields("verified validated tested implemented resolved closed checked")
	holdNames  = strings.Fields("blocked deferred skip skipped cancelled canceled dropped obsolete superseded wontfix outofscope")
)
