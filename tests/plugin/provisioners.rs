//! `local-exec`, and the provisioners that trueup does not run.
